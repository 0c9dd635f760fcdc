// Package prometheus shows how to export tillproof's metrics to Prometheus.
// alerts.yml, beside it, holds the rules to load.
package prometheus

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"
)

// Metrics returns the provider for Config.MeterProvider, and the handler to scrape.
func Metrics() (*metric.MeterProvider, http.Handler, error) {
	reader, err := exporter.New()
	if err != nil {
		return nil, nil, err
	}
	return metric.NewMeterProvider(metric.WithReader(reader)), promhttp.Handler(), nil
}
