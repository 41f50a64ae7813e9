"""The Decision graph page: selecting cluster centers and reassigning the samples."""
