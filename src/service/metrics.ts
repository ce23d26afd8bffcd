/**
 * The service's metrics.
 * @module
 */
import * as Metric from "effect/Metric"

export const cacheHits = Metric.counter("skills_catalog_hits", { description: "Reads served from a cached catalog" })

export const cacheMisses = Metric.counter("skills_catalog_misses", { description: "Reads that waited for a catalog" })

export const discoveryDuration = Metric.timer(
  "skills_discovery_duration",
  "Time that a provider took to list its skills"
)

export const providerFailures = Metric.counter("skills_provider_failures", {
  description: "Listings that failed or were partial"
})

export const gateDecisions = Metric.counter("skills_gate_decisions", {
  description: "Decisions on tool calls and guarded loads"
})
