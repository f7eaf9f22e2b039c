"""Every tuned constant of pruning, with its reason."""

# The teacher

# A class is scarce if it has fewer rows than this, and the model expects at least twice as many
# plus three. The labels would then teach the model that the class hardly occurs.
SCARCE_ROWS = 5
# A member has memorised the rows if its error is below this share of the median member's.
MEMORISED = 0.05
# The model favours a class if its mean probability is this many standard errors from its frequency.
FAVOURED = 3.0
# Weight moves between trees that read different columns only for a large and sure gain: this share
# of the error, and so many standard errors. Related rows can feign a small gain in every fold.
TREE_GAIN = 0.2
TREE_STANDARD_ERRORS = 3.0

# The transfer set

# The number of synthetic rows for each training row. It is raised until the trees give at least
# LEAST_ANSWERS answers in all. More rows help little, and these keep pruning quicker than training.
ROWS_PER_TRAINING_ROW = 8
LEAST_ANSWERS = 4_000_000
# The most synthetic rows for each real row. Beyond that, they repeat each other.
MOST_PER_REAL_ROW = 100
# A synthetic row steps towards each of three neighbours by a normal share of the way, with this
# mean and standard deviation. Smaller steps miss new rows, and larger ones leave the data.
STEP_MEAN = 0.1
STEP_SPREAD = 0.45
# Rows are drawn in proportion to the teacher's uncertainty, because only there can a decision
# change. This share of the mean uncertainty is added to each, so that no region is left out.
EVEN_ODDS = 0.1

# The refit

# The ridge penalty: a leaf's trained value counts as this many real rows for each kept tree. The
# more trees, the less there is to correct, and the more a refit would only overfit.
RIDGE = 0.03
# The least and the most passes over the trees. Many trees each have little to correct.
SWEEPS = 3, 5
# A row's weight is exp(-CLOSE_CALLS * lead) + LEAST_WEIGHT, where the winning class's lead is 0 in
# a tie and 1 in a unanimous vote. Close calls decide the accuracy; probabilities need all rows.
CLOSE_CALLS = 3.0
LEAST_WEIGHT = 0.05
# The refit aims at this slope of the kept trees' answers against the teacher's. At 1 they are as
# sharp as the teacher, as untouched trees are. It is above 1 because it falls on new rows.
SLOPE = 1.08
# The slope is lowered by up to this, divided by the number of trees. Softer answers are more
# accurate, and a few trees can afford them: their Brier score still beats that of untouched trees.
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
# The model's probabilities are raised to the exponent that fits the labels best, and then taken as
# the truth. That fit is rough, and too low an exponent would hide a loss, so it is at least this.
LEAST_EXPONENT = 1.5
# A loss on labels is taken at the upper end of its one-sided 95% interval.
STANDARD_ERRORS = 1.645
# No class may lose more than this share of its recall.
RECALL_LOSS = 0.25
# No class's AUC may fall by more than this, or by more than the tolerance if that is larger.
AUC_LOSS = 0.02
