"""What the words around a formula say of it, by one lexicon for each language."""

from derive.semantics.prose.descriptions import facts_in
from derive.semantics.prose.lexicon import cues_in, ends_with_cue
from derive.semantics.prose.sentences import Block, blocks_of
