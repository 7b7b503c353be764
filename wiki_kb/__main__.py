from wiki_kb.cli.main import main

main()
