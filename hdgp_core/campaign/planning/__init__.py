"""What a campaign's models say: the next batch, predictions and advice."""
