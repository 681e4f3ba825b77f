from agentsf.cli.main import main

main()
