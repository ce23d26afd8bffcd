// What the service should answer, worked out the plain way: no cache, no epoch, no fibers.

export interface Offer {
  readonly name: string
  readonly rank: number
  /** Tells apart every version of every skill. */
  readonly description: string
  /** Offered in this cwd alone, if there is one. */
  readonly cwd?: string
}

export interface Source {
  offers: ReadonlyArray<Offer>
  isDown: boolean
}

export interface Service {
  readonly parent: Service | undefined
  /** In registration order, the runtime skills first. */
  readonly sources: Array<Source>
}

export const offersAt = (offers: ReadonlyArray<Offer>, cwd: string) =>
  offers.filter((offer) => (offer.cwd ?? cwd) === cwd)

export const lineageOf = (service: Service): Array<Service> => [
  service,
  ...(service.parent ? lineageOf(service.parent) : [])
]

/** `listingOf` gives what a source counts as having: its offers, or its last good listing while it is down. */
export const expectedSnapshot = (service: Service, listingOf: (source: Source) => ReadonlyArray<Offer>) => {
  const bestFirst = lineageOf(service).flatMap(({ sources }) =>
    sources.flatMap(listingOf).sort((left, right) => left.rank - right.rank)
  )
  const byName = bestFirst.toSorted((left, right) => (left.name < right.name ? -1 : left.name > right.name ? 1 : 0))
  const wins = (offer: Offer, index: number) => byName[index - 1]?.name !== offer.name
  return {
    skills: byName.filter(wins).map(({ description }) => description),
    shadowed: byName.filter((offer, index) => !wins(offer, index)).map(({ description }) => description),
    complete: lineageOf(service).every(({ sources }) => sources.every(({ isDown }) => !isDown))
  }
}
