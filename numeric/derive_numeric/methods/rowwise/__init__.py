"""Methods for a loss on each row of one matrix, with a penalty on each weight."""
