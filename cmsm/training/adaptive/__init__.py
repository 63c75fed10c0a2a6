"""The default method: channel matrices, trained by AdaGrad after each text."""
