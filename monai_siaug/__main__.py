from monai_siaug.cli.main import main

raise SystemExit(main())
