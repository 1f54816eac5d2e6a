method: moco
