"""The experts' filters are kept apart from the network, so that the window can name them without loading torch."""

EXPERT_KERNELS = ((3, 1), (5, 1), (3, 2), (3, 3))  # (size, dilation)
EXPERTS = len(EXPERT_KERNELS)
STAGE_CHANNELS = (64, 128, 512)
STAGES = len(STAGE_CHANNELS)
