"""The cascade is trained part by part: the autoencoder, any tuned block, and the heads."""
