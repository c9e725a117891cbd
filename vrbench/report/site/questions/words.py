"""A plan's verdict and a failed request's cause, in words. They are made from what every version has stored."""

import re

from vrbench.records.answers import Mark
from vrbench.report.site.private_paths import PrivatePaths

_GRID_MOVES = ("up", "down", "left", "right")
# By game, what one of its own moves does when it is illegal.
_BLOCKED = {
    "maze": "runs into a wall or off the board",
    "trapfield": "runs into a trap or off the board",
    "sokoban": "runs into a wall, or pushes a box that can't move",
}
_CAUSES = {
    r"^HTTP 4.*(flagged|moderation|content.policy)": "The provider's moderation refused the request",
    r"^HTTP .*(download|fetching image|media_url)": "The provider could not fetch a frame",
    r"^HTTP (402|4.*(insufficient.quota|billing))": "The account is out of credit or quota",
    r"^HTTP (401|403|400.*api.key)": "The key was not accepted",
    r"^HTTP 404": "The endpoint knows no such model or route",
    r"^HTTP (413|400.*(context.length|too large))": "The request was too large",
    r"^HTTP 429": "The provider's rate limit was reached",
    r"^(HTTP 408|no reply in)": "The request timed out",
    r"^HTTP 4": "The provider refused the request",
    r"^HTTP 5": "The provider's server failed",
    r"^the connection to": "The endpoint could not be reached",
    r"^(not a chat completion|the server ended)": "The reply was broken",
}
# The client drops its own key. A provider may also quote an account's id, another key or a signed URL.
_SECRETS = re.compile(
    r"\b(?:sk|org|proj|hf|gsk|xai)[-_][\w-]{12,}|\bAIza[\w-]{20,}|(?<=Bearer )\S+|(?<=://)[^\s/@]+(?=@)|(?<=\w\?)\w[\w-]*=\S+"
)
_LONGEST_MESSAGE = 400


def plan_verdict(mark: Mark, published: bool) -> str:
    """Of an answered puzzle. The `published` protocol's reference isn't always a shortest plan."""
    if mark.status == "unparsed":
        return "No plan found"
    made, illegal = mark.detail.get("moves_made", 0), mark.detail.get("illegal")
    if mark.task == "pathfinder":
        return _route_verdict(mark, published)
    if illegal is not None:
        if mark.task not in _BLOCKED:
            return f"Move {made + 1} ({illegal}) is not possible there"
        return f"Move {made + 1} ({illegal}) {_BLOCKED[mark.task] if illegal in _GRID_MOVES else 'is not a move'}"
    # A plug-in's moves may differ in cost, and then its best plan need not have the fewest.
    is_shortest = not published and mark.task in (*_BLOCKED, "maze3d")
    against = f"the {'shortest' if is_shortest else 'reference'} has {len(mark.reference)}"
    if not mark.credit:
        return f"Stops short after {_moves(made)}; {against}"
    spare = len(mark.parsed) - made
    return f"Wins in {_moves(made)}{f', then goes on for {spare} more' if spare > 0 else ''}; {against}"


def _route_verdict(mark: Mark, published: bool) -> str:
    """A route names only some of the nodes that it passes, and is measured by its length, so no moves are counted."""
    if (illegal := mark.detail.get("illegal")) is not None:
        return f"Leaves the reference route for {illegal}" if published else f"No road leads on to {illegal}"
    if not mark.credit:
        return "Stops short of the goal"
    if published or (excess := mark.detail.get("step") or 0) < 1e-9:
        return "Wins" if published else "Wins by a shortest route"
    return f"Wins by a route {excess:.1%} longer than the shortest"


def _moves(count: int) -> str:
    return f"{count} move{'' if count == 1 else 's'}"


def failure_cause(message: str) -> str:
    found = (words for pattern, words in _CAUSES.items() if re.search(pattern, message, re.IGNORECASE))
    return next(found, "The request failed")


def publishable(message: str, private: PrivatePaths) -> str:
    """Its first line: a local server's log may follow."""
    line = message.partition("\n")[0].partition(". The end of ")[0]
    return _SECRETS.sub("[hidden]", private.from_message(line))[:_LONGEST_MESSAGE]
