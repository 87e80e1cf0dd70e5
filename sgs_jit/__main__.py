from sgs_jit.cli.main import main

if __name__ == "__main__":
    main()
