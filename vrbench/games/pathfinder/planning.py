"""Pathfinder as a question: a plan names the junctions between the start and the goal."""

from __future__ import annotations

import heapq
import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
from PIL import Image

from vrbench.errors import InputError
from vrbench.games.game import Points
from vrbench.games.pathfinder.labels import draw_labels, label_radius, place_labels
from vrbench.games.pathfinder.roads import UNDER_ICON_PX, RoadMap, curve
from vrbench.games.planning import Planning, PlanReplay, Rules

_Place = tuple[int, int]  # How many crossings of the plan are behind, and the node.


class PathfinderRules(Rules, Protocol):
    goal: int
    road_map: RoadMap
    road_width: int
    nodes_xy: Points

    @cached_property
    def labels(self) -> dict[int, str]: ...


class PathfinderPlanning(Planning[PathfinderRules]):
    """Nodes joined by roads shorter than they are wide look like one crossing. Any of their labels names it."""

    annotates = True

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(self._node_of)

    @property
    def example(self) -> tuple[str, ...]:
        return "X", "Y", "Z"

    def word_schema(self) -> dict[str, Any]:
        """The labels are to be read from the picture."""
        return {"type": "string"}

    def rules(self) -> str:
        return (
            "Curved roads meet at junctions, which are labelled A to Z, then AA, AB and so on. Where junctions are "
            "crowded, a label stands aside and an orange line joins it to its junction. Find the shortest route from "
            "the start to the end along the roads. List the label of every junction on it in order, from the first "
            "after the start to the last before the end. A jump between junctions that no road joins loses."
        )

    @cached_property
    def _node_of(self) -> dict[str, int]:
        return {"end": self.game.goal} | {label: node for node, label in self.game.labels.items()}

    @cached_property
    def labelled(self) -> list[int]:
        """The nodes that the picture letters. Published pictures leave out those under the icons."""
        game = self.game
        icons = (game.level.player.pixel_xy, game.level.goal.pixel_xy) if self.published else ()
        return [
            node
            for node, point in enumerate(game.road_map.points)
            if node not in (game.start, game.goal) and all(math.dist(point, icon) >= UNDER_ICON_PX for icon in icons)
        ]

    @cached_property
    def label_centres_xy(self) -> Points:
        game = self.game
        roads_xy = np.concatenate([curve(road) for road in game.road_map.roads])
        icons_xy, size_xy = game.nodes_xy[[game.start, game.goal]], (game.level.width, game.level.height)
        return place_labels(game.nodes_xy[self.labelled], icons_xy, roads_xy, game.road_width, size_xy)

    def check(self) -> None:
        super().check()
        _ = self.label_centres_xy

    def annotate(self, picture: Image.Image) -> Image.Image:
        game = self.game
        texts = [game.labels[node] for node in self.labelled]
        picture = picture.resize((game.level.width, game.level.height))
        radius = label_radius(game.road_width)
        return draw_labels(picture, texts, game.nodes_xy[self.labelled], self.label_centres_xy, radius)

    def aim(self, state: int, word: str) -> Points | None:
        return self.game.nodes_xy[self._node_of[word]] if word in self._node_of else None

    def _words_of(self, actions: list[str]) -> list[str]:
        return [action for action in actions if self._node_of[action] != self.game.goal]

    def walk(self, words: Sequence[Any]) -> PlanReplay:
        return self._published_walk(words) if self.published else super().walk(self._actions(words))

    @cached_property
    def _crossing(self) -> dict[int, int]:
        """Node -> the first node of its crossing."""
        road_map = self.game.road_map
        crossing: dict[int, int] = {}
        for first in range(len(road_map.points)):
            unexplored = [first]
            while unexplored:
                if (node := unexplored.pop()) not in crossing:
                    crossing[node] = first
                    exits = road_map.exits[node].items()
                    unexplored += [other for other, road in exits if road_map.lengths[road] < self.game.road_width]
        return crossing

    def _actions(self, words: Sequence[str]) -> list[str]:
        """The best route through the named crossings, then the words from the first that no road leads to."""
        game, crossing = self.game, self._crossing
        joined = {(crossing[node], crossing[other]) for node in crossing for other in game.road_map.exits[node]}
        stops, rest = [crossing[game.start]], []
        for index, word in enumerate(words):
            stop = crossing[self._node_of[word]] if word in self._node_of else -1
            if stop != stops[-1]:
                if (stops[-1], stop) not in joined:
                    rest = list(words[index:])
                    break
                stops.append(stop)
        if not rest and stops[-1] != crossing[game.goal] and (stops[-1], crossing[game.goal]) in joined:
            stops.append(crossing[game.goal])
        return [game.labels[node] for node in self._route_through(stops)] + rest

    def _route_through(self, stops: list[int]) -> list[int]:
        """Dijkstra's search. It ends at the node of the last crossing that is nearest to the goal."""
        game, crossing = self.game, self._crossing
        origin = 0, game.start
        last = min((node for node in crossing if crossing[node] == stops[-1]), key=game.solution.distance)
        end = len(stops) - 1, last
        came_from: dict[_Place, _Place] = {}
        queue = [(0.0, origin, origin)]
        while end not in came_from:
            cost, place, before = heapq.heappop(queue)
            if place not in came_from:
                came_from[place] = before
                for _, node, length in game.moves(place[1]):
                    for index in place[0], place[0] + 1:
                        if stops[index : index + 1] == [crossing[node]]:
                            heapq.heappush(queue, (cost + length, (index, node), place))
        route = []
        while end != origin:
            route.append(end[1])
            end = came_from[end]
        return route[::-1]

    @cached_property
    def _stored_route(self) -> list[int]:
        game = self.game
        try:
            route = [game.road_map.node_at[x, y] for x, y in game.level.metadata["solution_path"]]
        except (KeyError, TypeError, ValueError):
            route = []
        on_roads = all(other in game.road_map.exits[node] for node, other in pairwise(route))
        if not on_roads or route[:1] + route[-1:] != [game.start, game.goal]:
            raise InputError("metadata.solution_path: protocol=paper needs it, as the nodes from start to end")
        return route

    @cached_property
    def _stored_labels(self) -> list[tuple[int, str]]:
        """Each inner node's place in the stored route, with the nearest label within reach."""
        points, found = self.game.road_map.points, []
        for place, node in enumerate(self._stored_route[1:-1], 1):
            gaps = ((math.dist(points[node], points[other]), other) for other in self.labelled)
            gap, nearest = min(gaps, default=(math.inf, node))
            if gap < UNDER_ICON_PX:
                found.append((place, self.game.labels[nearest]))
        return found

    def published_plan(self) -> list[str] | None:
        return [label for _, label in self._stored_labels] if self.published else None

    def _published_walk(self, words: Sequence[Any]) -> PlanReplay:
        """Only a list that begins with the stored route wins."""
        reached = 0
        for index, (place, label) in enumerate(self._stored_labels):
            if index == len(words) or words[index] != label:
                return PlanReplay(words, self._stored_route[: reached + 1], False, next(iter(words[index:]), None))
            reached = place
        return PlanReplay(words, self._stored_route, True)

    def published_accepts(self, items: Sequence[Any]) -> bool:
        return all(isinstance(item, str) for item in items)
