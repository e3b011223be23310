"""ReLU networks, their losses and the engines that train them."""
