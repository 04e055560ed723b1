"""Our own agent: the follower, which also matches words with what it sees."""

import dataclasses
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float, Int

from rem_jax.agents import layers
from rem_jax.agents.follower import Decoder, Encoder, FollowerSpec, Instruction
from rem_jax.agents.interface import Decision, attention_outputs
from rem_jax.agents.layers import Critic, Linear
from rem_jax.runtime.cli.limits import Count
from rem_jax.runtime.nn.frozen import Constant
from rem_jax.runtime.nn.lstm_state import LSTMState
from rem_jax.runtime.nn.noise import Noise
from rem_jax.runtime.ragged import Tape
from rem_jax.world.tables import NO_EDGE
from rem_jax.world.walking import Observation

_REMEMBERED = 16  # Viewpoints.
_FOCUS = 8.0  # Views 30° off a candidate count a third as much as its own.
_MOVE_CUES, _STOP_CUES = 11, 7


@dataclasses.dataclass(frozen=True, kw_only=True)
class MatcherSpec(FollowerSpec):
  reference: ClassVar[str | None] = None

  cue_width: Count = 32  # Of the layer that weighs each action's cues.

  def build(  # type: ignore[override]
    self, *, vocabulary_size: int, image_width: int, rngs: nnx.Rngs
  ) -> "Matcher":
    return Matcher(self, vocabulary_size, image_width, rngs)


class Memory(NamedTuple):
  instruction: Instruction
  looks: Float[Array, "B L D"]  # What each word looks like, as a view.


class State(NamedTuple):
  lstm: LSTMState
  trail: Int[Array, "B K"]  # Where it has stood, latest first.
  facing: Float[Array, "B 2"]  # Sine and cosine of its heading there.


class Looks(nnx.Module):
  """Each word's features: a fixed part, from captions, and a learnt one."""

  def __init__(self, vocabulary_size: int, image_width: int):
    self.fixed = Constant(jnp.zeros((vocabulary_size, image_width)))
    self.learnt = nnx.Param(jnp.zeros((vocabulary_size, image_width)))

  def __call__(self, tokens: Int[Array, "B L"]) -> Float[Array, "B L D"]:
    return (self.fixed[...] + self.learnt[...])[tokens]


class Chooser(nnx.Module):
  """Corrects the follower's logits by a few cues about each action."""

  def __init__(self, spec: MatcherSpec, rngs: nnx.Rngs):
    self.spec = spec
    hidden, width = spec.hidden_width, spec.cue_width
    self.word_queries = Linear(2 * hidden, 2 * hidden, bias=False, rngs=rngs)
    self.situation = Linear(2 * hidden, 2 * width, rngs=rngs)
    self.move_cues = Linear(_MOVE_CUES, width, bias=False, rngs=rngs)
    self.stop_cues = Linear(_STOP_CUES, width, bias=False, rngs=rngs)
    self.weights = layers.uniform(rngs, (2, width), width)

  def __call__(
    self,
    memory: Memory,
    mind: Float[Array, "B 2*H"],
    trail: Int[Array, "B K"],
    seen: Observation,
    noise: Noise,
    tape: Tape,
  ) -> Float[Array, "B A"]:
    mind = noise.dropout("mind", mind, self.spec.dropout)
    context, valid = memory.instruction
    # One query finds the words for where to go, and one for where to stop.
    queries = self.word_queries(mind, tape).reshape(len(mind), 2, -1)

    def look_up(query: Array) -> Array:
      return layers.attend(
        query, context, memory.looks, valid, tape, write_out=True
      )[0]

    rate = self.spec.feature_dropout
    panorama = noise.feature_dropout("panorama", seen.panorama, rate)
    # A CPU takes far longer for one product of two rows than for two of one.
    each = [layers.match(look_up(queries[:, i]), panorama) for i in (0, 1)]
    matches = tape.keep(jnp.stack(each, 1))

    cues = _move_cues(seen, matches, trail), _stop_cues(seen, matches, trail)
    for_moves, for_stop = jnp.split(self.situation(mind, tape), 2, -1)
    moves = jax.nn.relu(self.move_cues(cues[0], tape) + for_moves[:, None])
    stop = jax.nn.relu(self.stop_cues(cues[1], tape) + for_stop)
    return jnp.column_stack([moves @ self.weights[0], stop @ self.weights[1]])


def _move_cues(
  seen: Observation, matches: Float[Array, "B 2 36"], trail: Int[Array, "B K"]
) -> Float[Array, "B A-1 cues"]:
  angles = seen.candidate_angles
  nearness = layers.match(angles[..., :2], seen.panorama_angles[..., :2])
  towards = layers.match(jax.nn.softmax(_FOCUS * nearness), matches)
  visits = seen.candidate_viewpoints[..., None] == trail[:, None]
  history = jnp.stack([visits[..., 0], visits.any(-1), visits.sum(-1) > 1], -1)
  return jnp.concatenate(
    [angles, towards, towards - matches.mean(-1)[:, None], history], -1
  )


def _stop_cues(
  seen: Observation, matches: Float[Array, "B 2 36"], trail: Int[Array, "B K"]
) -> Float[Array, "B cues"]:
  return jnp.column_stack(
    [
      matches.mean(-1),
      matches.max(-1),
      (trail == seen.viewpoint[:, None]).any(-1),
      (trail != NO_EDGE).sum(-1) / 4,
      seen.legal.sum(-1) / 4,
    ]
  )


class Matcher(nnx.Module):
  """An `Agent`. It also knows how it turned, and where it has been."""

  clipped_modules: ClassVar[tuple[str, ...]] = ("encoder", "decoder", "chooser")

  def __init__(
    self,
    spec: MatcherSpec,
    vocabulary_size: int,
    image_width: int,
    rngs: nnx.Rngs,
  ):
    self.encoder = Encoder(spec, vocabulary_size, rngs)
    self.decoder = Decoder(spec, image_width, rngs)
    self.looks = Looks(vocabulary_size, image_width)
    self.chooser = Chooser(spec, rngs)
    self.critic = Critic(
      spec.hidden_width, spec.hidden_width, spec.dropout, rngs
    )

  def encode(
    self, tokens: Int[Array, "B L"], noise: Noise, lanes: int | None
  ) -> tuple[Memory, State]:
    instruction, lstm = self.encoder(tokens, noise, lanes)
    trail = jnp.full((len(tokens), _REMEMBERED), NO_EDGE)
    state = State(lstm, trail, jnp.zeros((len(tokens), 2)))
    return Memory(instruction, self.looks(tokens)), state

  def decide(
    self,
    memory: Memory,
    state: State,
    observation: Observation,
    noise: Noise,
    tape: Tape,
  ) -> Decision:
    return self.think(memory, state, observation, noise, tape)[0]

  def think(
    self,
    memory: Memory,
    state: State,
    observation: Observation,
    noise: Noise,
    tape: Tape,
  ) -> tuple[Decision, Float[Array, "B 2*H"]]:
    """Also returns the hidden states that the decision was read from."""
    facing, pitch = jnp.split(observation.own_angles, 2, -1)
    (sine, cosine), (old_sine, old_cosine) = facing.T, state.facing.T
    turn = (
      sine * old_cosine - cosine * old_sine,
      cosine * old_cosine + sine * old_sine,
    )
    seen = dataclasses.replace(
      observation, own_angles=jnp.column_stack([*turn, pitch])
    )
    lstm, logits, hidden, attention = self.decoder(
      memory.instruction, state.lstm, seen, noise, tape
    )
    mind = jnp.concatenate([hidden, lstm.hidden], -1)
    logits += self.chooser(memory, mind, state.trail, seen, noise, tape)
    trail = jnp.column_stack([seen.viewpoint, state.trail[:, :-1]])
    value = self.critic(hidden, noise, tape)
    outputs = attention_outputs(noise, attention)
    return Decision(State(lstm, trail, facing), logits, value, outputs), mind
