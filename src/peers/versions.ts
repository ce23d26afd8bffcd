/**
 * The versions of each peer that this package serves, and the message for any other. `package.json` names an
 * optional peer only in `peerDependenciesMeta`, since npm enforces a range even where nothing imports that peer.
 * @module
 */

/** From one version to below another, on this major version of Node or a later one. */
type Range = readonly [from: string, below: string, node?: number]

interface Peer {
  readonly serves: ReadonlyArray<Range>
  /** What follows `@` in the install command. It works on every Node that this package supports. */
  readonly install: string
}

/** Each peer's versions. `vitest` has no row, since any will do. */
export const peers = {
  effect: { serves: [["3.22.6", "4"]], install: "3" },
  "@effect/platform": { serves: [["0.97.2", "0.98"]], install: "0.97" },
  "@effect/ai": { serves: [["0.37", "0.38"]], install: "0.37" },
  "@effect/sql": { serves: [["0.52.1", "0.53"]], install: "0.52" },
  "@effect/sql-pg": { serves: [["0.53", "0.54"]], install: "0.53" },
  "@langchain/core": { serves: [["1", "2"]], install: "1" },
  "@modelcontextprotocol/client": { serves: [["2.4", "3"]], install: "2.6" },
  "@modelcontextprotocol/server": { serves: [["2.4", "3"]], install: "2.6" },
  "@mozilla/readability": { serves: [["0.6", "0.7"]], install: "0.6" },
  ai: { serves: [["6", "8"]], install: "6" },
  libsql: { serves: [["0.5.29", "0.6"]], install: "0.5" },
  linkedom: { serves: [["0.18", "0.19"]], install: "0.18" },
  "node-html-markdown": { serves: [["2", "3"]], install: "2" },
  unpdf: {
    serves: [
      ["1.7", "1.9"],
      ["1.9", "4", 22]
    ],
    install: "1.7"
  }
} satisfies Record<string, Peer>

export type PeerName = keyof typeof peers

const isBelow = (version: string, other: string): boolean => version.localeCompare(other, "en", { numeric: true }) < 0

/** Whether this version of a peer is served on this version of Node. */
export const isServed = (name: PeerName, version: string, nodeVersion: string): boolean =>
  peers[name].serves.some(
    ([from, below, node = 0]: Range) =>
      !isBelow(version, from) && isBelow(version, below) && Number.parseInt(nodeVersion, 10) >= node
  )

const rangesOf = (name: PeerName): string =>
  peers[name].serves
    .map(([from, below, node]: Range) => `>=${from} <${below}${node === undefined ? "" : ` on Node ${node} or later`}`)
    .join(", or ")

/** The command that installs a served version of each. */
const installCommand = (names: ReadonlyArray<PeerName>): string =>
  `npm install ${names.map((name) => `${name}@${peers[name].install}`).join(" ")}`

/** Which versions are needed, and how to get them. It has no full stop, since it ends a longer message. */
export const needs = (...names: ReadonlyArray<PeerName>): string =>
  `effect-skills needs ${names.map((name) => `${name} ${rangesOf(name)}`).join(" and ")}. ` +
  `The host must run "${installCommand(names)}"`

/** Stops the import of a subpath whose peer lacks the mark of a served version. */
export const requirePeer = (name: PeerName, hasMark: boolean): void => {
  if (!hasMark) throw new Error(`The installed "${name}" is too old: ${needs(name)}.`)
}
