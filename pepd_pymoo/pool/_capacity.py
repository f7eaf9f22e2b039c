"""How large a pool may be."""

MAX_MEMBERS = 5_000
MAX_VOTES = 10**9
MAX_PROBABILITIES = 5 * 10**8


def check_member_limit(argument: str, n_members: int) -> None:
    if n_members > MAX_MEMBERS:
        raise ValueError(
            f"{argument} has {n_members:,} members; the limit is {MAX_MEMBERS:,}. "
            "Prune them in groups, then prune the members that remain."
        )


def check_vote_limits(argument: str, n_members: int, n_cells: int) -> None:
    """Refuse a pool with too many members or votes."""
    check_member_limit(argument, n_members)
    if n_members * n_cells > MAX_VOTES:
        raise ValueError(
            f"{argument} gives {n_members * n_cells:,} votes ({n_members:,} members x "
            f"{n_cells:,} labels in y); the limit is {MAX_VOTES:,}. Use a sample of the rows."
        )


def check_probability_limit(argument: str, count: int, what: str = "probabilities") -> None:
    """Refuse a pool with too many probabilities, or values in regression."""
    if count > MAX_PROBABILITIES:
        raise ValueError(
            f"{argument} gives {count:,} {what}; the limit is {MAX_PROBABILITIES:,}. "
            "Use a sample of the rows."
        )
