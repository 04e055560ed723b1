"""The IL+RL agent: the follower and critic of EnvDrop (Tan et al., 2019)."""

import dataclasses
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from rem_jax.agents import layers
from rem_jax.agents.interface import Decision
from rem_jax.agents.layers import Linear, LSTMState
from rem_jax.data.vocabulary import PAD
from rem_jax.runtime.limits import Count, DropRate
from rem_jax.runtime.noise import Noise
from rem_jax.runtime.ragged import Tape
from rem_jax.world.walking import Observation


@dataclasses.dataclass(frozen=True, kw_only=True)
class FollowerSpec:
  """Sizes and dropout rates. The defaults are the published ones."""

  word_width: Count = 256
  hidden_width: Count = 512
  action_width: Count = 64
  angle_copies: Count = 32  # How often the four angle features are repeated.
  dropout: DropRate = 0.5
  feature_dropout: DropRate = 0.3

  def __post_init__(self) -> None:
    if self.hidden_width % 2:
      raise ValueError("hidden_width must be even: each direction gets half")


class Instruction(NamedTuple):
  context: Float[Array, "B L H"]
  valid: Bool[Array, "B L"]


class Encoder(nnx.Module):
  """Reads an instruction."""

  def __init__(self, spec: FollowerSpec, vocabulary_size: int, rngs: nnx.Rngs):
    self.spec = spec
    shape = vocabulary_size, spec.word_width
    self.embedding = nnx.Param(rngs.params.normal(shape).at[PAD].set(0))
    self.lstm = layers.BiLSTM(
      spec.word_width, spec.hidden_width // 2, rngs=rngs
    )
    self.to_state = Linear(spec.hidden_width, spec.hidden_width, rngs=rngs)

  def __call__(
    self, tokens: Int[Array, "B L"], noise: Noise, lanes: int | None
  ) -> tuple[Instruction, LSTMState]:
    valid = tokens != PAD
    words = noise.dropout("words", self.embedding[tokens], self.spec.dropout)
    outputs, last = self.lstm(words, valid.sum(1), lanes)
    # LSTM outputs exceed -1, so padding never wins.
    pooled = jnp.where(valid[..., None], outputs, -1).max(1)
    state = LSTMState(
      hidden=jnp.tanh(self.to_state(pooled)),
      cell=last.cell[:, ::-1].reshape(len(tokens), -1),
    )
    context = noise.dropout("context", outputs, self.spec.dropout)
    return Instruction(context, valid), state


class Decoder(nnx.Module):
  """Looks around, consults the instruction and scores the candidates."""

  def __init__(self, spec: FollowerSpec, image_width: int, rngs: nnx.Rngs):
    self.spec = spec
    hidden, view = spec.hidden_width, image_width + 4 * spec.angle_copies
    self.action = Linear(4 * spec.angle_copies, spec.action_width, rngs=rngs)
    self.view_query = Linear(hidden, view, bias=False, rngs=rngs)
    self.lstm = layers.LSTMGates(spec.action_width + view, hidden, rngs=rngs)
    self.consult = layers.Fuse(hidden, hidden, rngs=rngs)
    self.candidate_query = Linear(hidden, view, bias=False, rngs=rngs)

  def __call__(
    self,
    instruction: Instruction,
    state: LSTMState,
    seen: Observation,
    noise: Noise,
    tape: Tape,
  ) -> tuple[LSTMState, Float[Array, "B A"], Float[Array, "B H"]]:
    """Returns the next state, the logits and the critic's input."""
    rate, feature_rate = self.spec.dropout, self.spec.feature_dropout
    action = jnp.tanh(self.action(self._repeated(seen.own_angles), tape))

    panorama = noise.dropout("panorama", seen.panorama, feature_rate)
    query = self.view_query(noise.dropout("looking", state.hidden, rate), tape)
    scores = tape.keep(self._match(query, panorama, seen.panorama_angles))
    attention = jax.nn.softmax(scores)
    inputs = [
      noise.dropout("action", action, rate),
      layers.blend(attention, panorama),
      self._repeated(layers.blend(attention, seen.panorama_angles)),
    ]
    gates = self.lstm(jnp.concatenate(inputs, -1), state.hidden, tape)
    hidden, cell = state.advance(gates)

    reading = noise.dropout("reading", hidden, rate)
    intent = self.consult(reading, *instruction, tape)

    candidates = noise.dropout("candidates", seen.candidates, feature_rate)
    query = self.candidate_query(noise.dropout("choosing", intent, rate), tape)
    scores = tape.keep(self._match(query, candidates, seen.candidate_angles))
    # STOP's features are all zeros, and so is its score.
    return LSTMState(intent, cell), jnp.pad(scores, ((0, 0), (0, 1))), hidden

  def _repeated(self, angles: Float[Array, "B 4"]) -> Array:
    return jnp.tile(angles, self.spec.angle_copies)

  def _match(self, query: Array, images: Array, angles: Array) -> Array:
    """Scores views without building their concatenated, repeated features."""
    for_images, for_angles = jnp.split(query, [images.shape[-1]], -1)
    for_angles = for_angles.reshape(len(query), -1, 4).sum(1)
    return layers.match(for_images, images) + layers.match(for_angles, angles)


class Critic(nnx.Module):
  """Estimates the return from an agent's state."""

  def __init__(self, inputs: int, width: int, dropout: float, rngs: nnx.Rngs):
    self.dropout = dropout
    self.hidden = Linear(inputs, width, rngs=rngs)
    self.value = Linear(width, 1, rngs=rngs)

  def __call__(
    self, state: Float[Array, "B H"], noise: Noise, tape: Tape
  ) -> Float[Array, " B"]:
    hidden = jax.nn.relu(self.hidden(state, tape))
    return self.value(noise.dropout("critic", hidden, self.dropout), tape)[:, 0]


class Follower(nnx.Module):
  """An `Agent` made of the three modules above."""

  clipped_modules: ClassVar[tuple[str, ...]] = ("encoder", "decoder")

  def __init__(
    self,
    spec: FollowerSpec,
    *,
    vocabulary_size: int,
    image_width: int,
    rngs: nnx.Rngs,
  ):
    self.encoder = Encoder(spec, vocabulary_size, rngs)
    self.decoder = Decoder(spec, image_width, rngs)
    self.critic = Critic(
      spec.hidden_width, spec.hidden_width, spec.dropout, rngs
    )

  def encode(
    self, tokens: Int[Array, "B L"], noise: Noise, lanes: int | None
  ) -> tuple[Instruction, LSTMState]:
    return self.encoder(tokens, noise, lanes)

  def decide(
    self,
    memory: Instruction,
    state: LSTMState,
    observation: Observation,
    noise: Noise,
    tape: Tape,
  ) -> Decision:
    state, logits, hidden = self.decoder(
      memory, state, observation, noise, tape
    )
    return Decision(state, logits, self.critic(hidden, noise, tape))
