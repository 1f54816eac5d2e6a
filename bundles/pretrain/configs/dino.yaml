method: dino
