from seqhmm.cli import main

raise SystemExit(main())
