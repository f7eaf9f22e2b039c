"""Every tuned constant of pruning, with its reason. `benchmarks/distillation.py` varies them."""

# The teacher

# A class with fewer rows than this is scarce, if the model expects it in more than twice as many
# and at least three. Its labels would teach the model that the class hardly occurs.
SCARCE_ROWS = 5
# Rows count as memorised if a member makes less than this share of the median member's error.
MEMORISED = 0.05
# The model favours a class if its mean probability is so many standard errors from its frequency.
FAVOURED = 3.0
# Weight moves between trees that read different columns only for a large and sure gain: this share
# of the error, and so many standard errors. Related rows can feign a small gain in every fold.
TREE_GAIN = 0.2
TREE_STANDARD_ERRORS = 3.0

# The transfer set

# Synthetic rows for each training row, or else as many as give this number of tree answers. More
# rows help slowly, and these keep pruning quicker than training.
ROWS_PER_TRAINING_ROW = 8
LEAST_ANSWERS = 4_000_000
# Beyond so many for each real row, synthetic rows repeat each other.
MOST_PER_REAL_ROW = 100
# A synthetic row steps towards each of three neighbours by a normal share of the way, with this
# mean and standard deviation. Smaller steps miss new rows, and larger ones leave the data.
STEP_MEAN = 0.1
STEP_SPREAD = 0.45
# Rows are drawn in proportion to the teacher's uncertainty, because only there can a decision
# change. This share of the mean uncertainty is added to each, so that no region is left out.
EVEN_ODDS = 0.1

# The refit

# A leaf's trained value counts as so many real rows for each kept tree. The more trees, the less
# there is to correct, and the more a refit can only overfit the rows at hand.
RIDGE = 0.03
# The least and the most passes over the trees. Many trees each have little to correct.
SWEEPS = 3, 5
# A row's weight falls by this power of e from a tie to a unanimous vote, down to the least weight.
# Close calls decide the accuracy, but the probabilities need the other rows.
CLOSE_CALLS = 3.0
LEAST_WEIGHT = 0.05
# The slope of the kept trees' answers on the teacher's. At 1 they are as sharp as the teacher, as
# untouched trees are. It is a little less on new rows than on the transfer set.
SLOPE = 1.08
# Softer answers decide better, and the fewer the trees, the more room the Brier score of untouched
# ones leaves for that. So the slope falls by this over their number, if there are rows enough.
SOFTENING = 0.7
# Each leaf is mixed with this share of the teacher's mean in it. Least squares leaves many exact
# zeros, which would ruin the log loss and the ranking of a rare class.
SMOOTHING = 0.01
# Sibling leaves merge if that costs no more than this share of an untouched leaf's squared error.
# For a given loss, a few more trees with far fewer leaves take the fewest bytes.
MERGE = 0.05
MERGE_FOR_TOLERANCE = 0.6

# The tolerance

# A loss on synthetic rows counts this many times, because some data sets lose more on new rows.
MARGIN = 2.0
# To judge decisions, the model's probabilities are raised to the power that fits the labels best.
# That fit is rough, and too low a power would hide a loss, so it is at least this.
LEAST_POWER = 1.5
# A loss on labels is taken at the upper end of its one-sided 95% interval.
STANDARD_ERRORS = 1.645
# No class may lose more than this share of its recall, or more of its AUC than this or the
# tolerance itself, whichever is more.
RECALL_LOSS = 0.25
AUC_LOSS = 0.02
