from cuewatch.cli import main

main()
