"""Which blocks a recipe means for a form of document, and how they weigh against each other."""

from typing import NamedTuple

from dgm_cli.arrays.types import Array
from dgm_cli.choices import Weighting
from dgm_cli.features.blocks import Block
from dgm_cli.features.recipe import FeatureRecipe
from dgm_cli.kernels import weighing
from dgm_cli.records import Form

# A word has many runs of characters, which would otherwise drown it.
BLOCK_WEIGHTS = {Block("characters", 2): 0.5}
# The route says mostly which mailbox a mail came through, and fails when spam finds another.
_ROUTE_LENGTH = 0.3
_HEADERS_LENGTH = 0.7  # on held-out mail this ranks better than 1, most of all in a small store
_MANY_FEATURES = 2_000_000  # past this, n-grams seen once would be most of a model and little use


class Group(NamedTuple):
    """Blocks that are scaled to a length together, so that a long body cannot drown the headers."""

    length: float
    blocks: tuple[Block, ...]


class Plan(NamedTuple):
    groups: tuple[Group, ...]
    frequency: int  # what a count becomes: a constant of `kernels.weighing`


def plan_of(recipe: FeatureRecipe, form: Form) -> Plan:
    frequency = {Weighting.COUNTS: weighing.AS_IT_IS, Weighting.BINARY: weighing.ONE}.get(
        recipe.weighting, weighing.ONE_PLUS_LOG
    )
    if form.is_tabular:
        return Plan((Group(1.0, (Block("values"),)),), frequency)
    body = (*_text_blocks(recipe, form), Block("markup"))
    headers, route = Block("headers"), Block("route")
    if form is Form.MAIL and recipe.weighting is Weighting.NB:
        heading = Group(_HEADERS_LENGTH, (headers,)), Group(_ROUTE_LENGTH, (route,))
        return Plan((Group(1.0, body), *heading), weighing.ONE)
    return Plan((Group(1.0, (*body, headers, route)),), frequency)


def fewest_documents(block: Block, documents: Array) -> int:
    """In how many documents a feature must be, given how many each of the block's is in."""
    if block.kind == "characters":
        return 2
    return 2 if block.size > 1 and (documents > 0).sum() > _MANY_FEATURES else 1


def _text_blocks(recipe: FeatureRecipe, form: Form) -> list[Block]:
    sizes = range(2, recipe.ngrams + 1)
    if not recipe.punctuation:
        blocks = [Block("words"), *(Block("word-ngrams", size) for size in sizes)]
    elif form is Form.MAIL or not sizes:  # a mail opens with a greeting or a quotation
        blocks = [Block("tokens"), *(Block("token-ngrams", size) for size in sizes)]
    else:
        blocks = [Block("tokens"), *(Block("marked-ngrams", size) for size in sizes)]
        blocks += [Block("openings", 1), Block("openings", 2), Block("length")]
    if recipe.char_ngrams:
        # Naive Bayes takes overlapping runs for independent evidence, so it gets the longest only.
        shortest = 5 if recipe.weighting is Weighting.LOG else 2
        blocks += [Block("characters", shortest), Block("syllables", 1), Block("syllables", 2)]
    return blocks
