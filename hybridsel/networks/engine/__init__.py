"""The training and prediction that the gradient-trained networks share."""
