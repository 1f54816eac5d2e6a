method: dino_local
