"""Keras: HDF5 files, their shards, and .keras archives."""

from ...core.discovery import checks_in, remedies_in
from ...core.format import Format
from ...wire import shard_rules
from . import agreement, coverage, cutting, reader, rules, stripping
from .retargeting import checks, fix

FORMAT = Format(
    name="keras",
    title="Keras",
    probe=reader.probe,
    files=reader.FILES,
    read=reader.read,
    coverage=coverage.COVERAGE,
    checks=(*shard_rules.CHECKS, *checks_in(rules), *checks_in(agreement), *checks_in(checks)),
    remedies=(*remedies_in(fix), *remedies_in(stripping), *remedies_in(cutting)),
    damage_symptoms=rules.DAMAGE_SYMPTOMS,
    advice=rules.ADVICE,
    loader="load_model or load_weights of Keras",
)
