"""The parts of the product-unit network: fitness, mutations, evolution, polish and formula."""
