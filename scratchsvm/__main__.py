from scratchsvm.cli.main import main

main()
