"""The objects that users hold. Their methods check arguments and delegate."""
