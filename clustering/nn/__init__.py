"""What the neural networks share: devices, batching, augmentation and the training loop."""
