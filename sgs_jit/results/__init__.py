"""Settings, histograms and the estimates that follow from them."""
