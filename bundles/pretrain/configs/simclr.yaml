method: simclr
