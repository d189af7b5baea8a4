"""What a learner calls and handles: `show`, the explorers and the step player."""
