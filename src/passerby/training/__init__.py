"""From labelled scenes, or from footage alone, to a model."""
