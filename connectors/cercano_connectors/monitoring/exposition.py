"""A monitor's readings in Prometheus's text format."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from cercano_connectors.monitoring.catalogue import LATENCY, LATENCY_BUCKETS, METRICS
from cercano_connectors.monitoring.monitor import Monitor


def metrics_text(monitor: Monitor) -> bytes:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Readings(monitor))
    return generate_latest(registry)


class _Readings(Collector):
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    def collect(self) -> Iterator[Metric]:
        name, readings = self._monitor.name, self._monitor.readings()
        for metric in filter(readings.get, METRICS):
            kind = CounterMetricFamily if metric.kind == "counter" else GaugeMetricFamily
            family = kind(metric.name, metric.help, labels=["name", *metric.labels])
            for labels, value in readings[metric].items():
                family.add_metric([name, *labels], value)
            yield family
        counts, total = self._monitor.latency()
        latency = HistogramMetricFamily(LATENCY.name, LATENCY.help, labels=["name"])
        bounds = [*map(str, LATENCY_BUCKETS), "+Inf"]
        latency.add_metric([name], list(zip(bounds, counts, strict=True)), total)
        yield latency
