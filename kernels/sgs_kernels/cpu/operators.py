"""The search operators. Each returns the (node, state) to move to."""

from sgs_kernels.cpu.chain import JOURNAL, Chain, View
from sgs_kernels.cpu.gains import best_state, choose_state, weighted_state
from sgs_kernels.cpu.jit import inline
from sgs_kernels.cpu.loops import each
from sgs_kernels.cpu.random import below, category, pick
from sgs_kernels.cpu.scores import catch_up, exp2_weights
from sgs_kernels.cpu.selection import best_gain, best_node, choose_node, total_weight
from sgs_kernels.cpu.simd import greatest, lane_numbers, load, store, total, where
from sgs_kernels.cpu.span import prefetch
from sgs_kernels.layout import AG, AN, FORCED, LANES, MG, MN, NIL, SS, Graph, Plan, Scores, Tensors

# What an operator may return in place of a node.
GIVE_UP = -1
FALL_BACK = -2  # on NU


@inline
def _noise(graph: Graph, chain: Chain, fraction: int, word: int) -> tuple[int, int]:
    node = pick(fraction, chain.sizes.nodes)
    state = below(word, graph.nodes[node].states - 1)
    return node, state + (state >= chain.state[node])


@inline
def _additive(
    graph: Graph, scores: Scores, plan: Plan, chain: Chain, greedy: bool, fraction: int
) -> tuple[int, int]:
    """AG or AN."""
    view, sizes = chain.additive, chain.sizes
    catch_up(graph, scores, chain, view)
    if greedy:
        best, ties = best_gain(graph, scores, sizes, view, False)
        if plan.give_up and best <= 0:
            return GIVE_UP, 0
        node, rank = best_node(sizes, view, best, pick(fraction, ties))
        return node, best_state(graph.nodes, scores, view, node, rank, False)
    mass = total_weight(graph, scores, sizes, view, 0, False)
    if mass == 0:
        return GIVE_UP if plan.give_up else FALL_BACK, 0
    node, rank = choose_node(sizes, view, pick(fraction, mass))
    return node, choose_state(graph.nodes, scores, chain, view, node, rank, False)


@inline
def _multiplicative(
    graph: Graph, scores: Scores, plan: Plan, chain: Chain, greedy: bool, fraction: int, word: int
) -> tuple[int, int]:
    """MG or MN, on a current view. FORCE is the greedy choice of the first among equals."""
    view, sizes = chain.logarithmic, chain.sizes
    best, ties = best_gain(graph, scores, sizes, view, True)
    if plan.give_up and best <= 0:
        return GIVE_UP, 0
    if greedy or best == FORCED:
        node, rank = best_node(sizes, view, best, 0 if best == FORCED else pick(fraction, ties))
        return node, best_state(graph.nodes, scores, view, node, rank, True)
    if best == NIL:
        return FALL_BACK, 0
    mass = total_weight(graph, scores, sizes, view, best >> scores.fraction_bits, True)
    node, _ = choose_node(sizes, view, pick(fraction, mass))
    rank = pick(word << 32, view.own_mass[node])
    return node, choose_state(graph.nodes, scores, chain, view, node, rank, True)


@inline
def _gibbs(
    graph: Graph, scores: Scores, chain: Chain, view: View, fraction: int
) -> tuple[int, int]:
    """SS, on a current view."""
    node = chain.status[0].turn
    chain.status[0].turn = node + 1 if node + 1 < chain.sizes.nodes else 0
    states, first = graph.nodes[node].states, graph.nodes[node].score
    floor = -(scores.penalty >> 1)
    best = NIL
    for at in each(0, states, LANES):
        score = load(view.score, first + at, LANES)
        score = where((lane_numbers(score) < states - at) & (score > floor), score, NIL)
        store(chain.weights, at, score)
        best = max(best, greatest(score))
    if best == NIL:
        return node, pick(fraction, states)
    mass = 0
    for at in each(0, states, LANES):
        score = load(chain.weights, at, LANES)
        weights = exp2_weights(where(score > NIL, score - best, NIL), 0, scores.fraction_bits)
        store(chain.weights, at, weights)
        mass += total(weights)
    return node, weighted_state(chain.weights, pick(fraction, mass))


@inline
def choose_step(tensors: Tensors, plan: Plan, chain: Chain, draw: int) -> tuple[int, int]:
    """Draws an operator and applies it, with the block at `chain.draws[draw]`."""
    graph = tensors.graph
    operator = category(chain.draws[draw], plan.operators, 0)
    fraction = chain.draws[draw + 1] << 32 | chain.draws[draw + 2]
    word = chain.draws[draw + 3]
    node, state = FALL_BACK, 0
    if operator == AG or operator == AN:
        node, state = _additive(graph, tensors.additive, plan, chain, operator == AG, fraction)
    elif operator == MG or operator == MN or operator == SS:
        scores = tensors.logarithmic
        catch_up(graph, scores, chain, chain.logarithmic)
        if operator == SS:
            node, state = _gibbs(graph, scores, chain, chain.logarithmic, fraction)
        else:
            greedy = operator == MG
            node, state = _multiplicative(graph, scores, plan, chain, greedy, fraction, word)
    if node == FALL_BACK:
        return _noise(graph, chain, fraction, word)
    return node, state


@inline
def flip(tensors: Tensors, chain: Chain, node: int, state: int) -> None:
    """Moves a node, keeping the utility current and leaving the views to catch up."""
    status, record = chain.status[0], tensors.graph.nodes[node]
    # A view will soon follow this flip. On a large network, each of its lists is a cache miss.
    prefetch(tensors.graph.links, record.link)
    prefetch(tensors.graph.marks, record.mark)
    change = state - chain.state[node]
    chain.state[node] = state
    chain.journal[status.clock & JOURNAL - 1] = node
    status.clock += 1
    gained, zeros = 0, 0
    for index in each(record.use, record.use_end):
        use = tensors.graph.uses[index]
        entry = chain.entry[use.table]
        moved = entry + change * use.stride
        chain.entry[use.table] = moved
        old, new = tensors.utilities[entry], tensors.utilities[moved]
        gained += new - old
        zeros += (new & 1) - (old & 1)
    status.total += gained
    status.zeros += zeros
