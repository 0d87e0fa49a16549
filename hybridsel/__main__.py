from hybridsel.cli import main

main()
