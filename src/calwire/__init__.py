"""From calcium-imaging traces to a directed map of which neuron excites which."""
