# Put the channels' features side by side.
only: concat
