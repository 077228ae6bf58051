"""Settings of alerts: who can be told, and which of them hear what."""

from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, HttpUrl, Secret, SecretStr, field_validator, model_validator

from cuewatch_core.cue_kinds import NamesOfCues, cue_kinds
from cuewatch_core.settings.base import Identifier, OneOrMany, Section
from cuewatch_core.settings.hours import Hours

OFFLINE = "offline"
"""The kind of alerts about a camera that is offline, frozen or covered, and about faults."""
AlertKind = Annotated[str, NamesOfCues(OFFLINE)]

_Names = Annotated[tuple[Identifier, ...], OneOrMany]
_Seconds = Annotated[float, Field(ge=0, le=86400)]


def _plain_address(address: str) -> str:
    name, _, host = address.partition("@")
    is_marked_up = set(name + host) & set(' ,;:<>()[]"\\@') or "=?" in address
    if not (name and host and address.isascii() and address.isprintable()) or is_marked_up:
        raise ValueError("expected one plain address, such as guard@example.org")
    return address


_Address = Annotated[str, Field(max_length=254), AfterValidator(_plain_address)]


class SmtpSettings(Section):
    host: str = Field(min_length=1)
    port: int | None = Field(default=None, ge=1, le=65535)
    """By default the usual one for `security`: 587, 465 or 25."""
    security: Literal["starttls", "tls", "none"] = "starttls"
    sender: _Address
    username: str | None = None
    password: SecretStr | None = None

    @model_validator(mode="after")
    def _login_is_safe(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("give both `username` and `password`, or neither")
        if self.password is not None and self.security == "none":
            raise ValueError("with `security: none` the password would travel in the clear")
        return self


class Target(Section):
    """Somewhere to send alerts: one of `email`, `webhook` and `apprise`."""

    email: Annotated[tuple[_Address, ...], OneOrMany] = ()
    webhook: Secret[HttpUrl] | None = None
    secret: SecretStr | None = Field(default=None, min_length=16)
    """Signs the webhook's requests. `whsec_` and base64 is the form that Standard Webhooks libraries take."""
    apprise: SecretStr | None = None
    picture: bool | None = None
    """Whether the incident's picture is attached. By default, to email only: a chat service keeps what it is sent."""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if [bool(self.email), self.webhook is not None, self.apprise is not None].count(True) != 1:
            raise ValueError("give one of `email`, `webhook` and `apprise`")
        if (self.webhook is None) != (self.secret is None):
            raise ValueError("`webhook` and `secret` go together")
        if self.webhook is not None and self.picture:
            raise ValueError("a webhook carries no picture; its receiver can fetch it from the API")
        return self

    @property
    def wants_picture(self) -> bool:
        return bool(self.email) if self.picture is None else self.picture

    @property
    def address(self) -> str:
        """What it is known by under any name. It may hold a token."""
        url = self.webhook or self.apprise
        return str(url.get_secret_value()) if url else " ".join(sorted(self.email)).lower()


class Escalation(Section):
    after_s: _Seconds = Field(gt=0)
    """How long the incident may go unacknowledged before these targets are told."""
    to: _Names = Field(min_length=1)


class Route(Section):
    """An alert takes the route if it passes every filter. An empty filter passes all."""

    to: _Names = Field(min_length=1)
    sites: _Names = ()
    cameras: _Names = ()
    tags: Annotated[tuple[str, ...], OneOrMany] = ()
    kinds: Annotated[tuple[AlertKind, ...], OneOrMany] = ()
    active: Hours = ()
    only_when_armed: bool = False
    cooldown_s: _Seconds = 60
    """The least time between alerts of one danger on one camera. Raising it gathers more repeats into one alert."""
    escalate: tuple[Escalation, ...] = Field(default=(), max_length=8)

    @field_validator("kinds")
    @classmethod
    def _can_fire(cls, kinds: tuple[str, ...]) -> tuple[str, ...]:
        alerting = [*(name for name, kind in cue_kinds().items() if kind.opens_incidents), OFFLINE]
        if kinds and set(kinds).isdisjoint(alerting):
            usable = ", ".join(alerting)
            raise ValueError(f"'{kinds[0]}' never opens an incident, so this route would never fire (use: {usable})")
        return kinds

    def covers(self, camera_id: str, site: str, tags: Collection[str]) -> bool:
        return (
            (not self.sites or site in self.sites)
            and (not self.cameras or camera_id in self.cameras)
            and (not self.tags or not set(self.tags).isdisjoint(tags))
        )


class AlertSettings(Section):
    targets: dict[Identifier, Target] = Field(default_factory=dict, max_length=1000)
    routes: tuple[Route, ...] = Field(default=(), max_length=1000)
    """With none, every target hears everything."""
    smtp: SmtpSettings | None = None
    console_url: HttpUrl | None = None
    """The console's address as recipients reach it. With it, alerts link to their incident or camera."""
    offline_after_s: _Seconds = 30
    """How long a camera must stay lost, or stay back, before it is reported. Raising it hides longer hiccups."""
    picture_wait_s: float = Field(default=1, ge=0, le=60)
    """How long an alert may wait for its picture, which normally follows the incident at once."""
    give_up_hours: float = Field(default=72, gt=0, le=720)
    """How long an undelivered alert is tried again."""

    @model_validator(mode="after")
    def _targets_exist(self) -> Self:
        for index, route in enumerate(self.routes):
            for name in (*route.to, *(name for step in route.escalate for name in step.to)):
                if name not in self.targets:
                    raise ValueError(f"routes.{index} names '{name}', which is not under `targets`")
        if self.smtp is None and any(target.email for target in self.targets.values()):
            raise ValueError("an `email` target needs `smtp`")
        return self

    @property
    def routes_in_force(self) -> tuple[Route, ...]:
        return self.routes or ((Route(to=tuple(self.targets)),) if self.targets else ())
