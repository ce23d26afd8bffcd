/**
 * Talking to the repository's server: logging in, looking up a ref, and fetching one commit.
 * @module
 */
import * as fs from "node:fs/promises"
import { join } from "node:path"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { isTransientStatus } from "../../system/network.js"
import { type Address, conceal } from "./address.js"
import { GitFailure, misconfigured, tooLarge, unavailable } from "./GitFailure.js"
import { isCommitId, type Settings } from "./options.js"
import { type GitResult, type RunGit, runLocally } from "./runGit.js"
import * as Store from "./store.js"

/** What to ask the server for, and the commit that it is expected to give. */
export interface Target {
  readonly ref: string
  readonly commit: string
}

export interface Remote {
  /** Where the ref points now, with nothing downloaded. Nothing if the repository is empty. */
  readonly lookUp: Effect.Effect<Target | undefined, GitFailure>
  /** The first of these refs that the server has. With none, it only asks whether the repository is there. */
  readonly firstKnown: (refs: ReadonlyArray<string>) => Effect.Effect<string | undefined, GitFailure>
  /** Fetches into a new repository at `gitDir`, and gives the commit that came, as the ref may have moved. */
  readonly fetch: (target: Target, gitDir: string) => Effect.Effect<string, GitFailure>
}

export const withinTimeout = <A>(
  { address, timeout }: Settings,
  work: Effect.Effect<A, GitFailure>
): Effect.Effect<A, GitFailure> =>
  Effect.timeoutFail(work, {
    duration: timeout,
    onTimeout: () =>
      unavailable(
        `git stalled on ${address.url}, and was stopped after ${Duration.format(timeout)}. If it is only slow, raise timeout`
      )
  })

interface Login {
  readonly args: ReadonlyArray<string>
  readonly env: Readonly<Record<string, string>>
}

const HELPER = `!f() { test "$1" != get || printf 'username=%s\\npassword=%s\\n' "$SKILLS_GIT_USER" "$SKILLS_GIT_PASSWORD"; }; f`

/** The ways to log in. A URL's credentials travel in the environment, reach its origin alone, and are not stored. */
const loginsFor = ({ url, login }: Address): ReadonlyArray<Login> => {
  if (login === undefined) return [{ args: [], env: {} }]
  const section = `credential.${new URL(url).origin}`
  const env = {
    SKILLS_GIT_USER: Redacted.value(login.username),
    SKILLS_GIT_PASSWORD: login.password ? Redacted.value(login.password) : ""
  }
  const asGiven = { args: ["-c", "credential.helper=", "-c", `${section}.helper=${HELPER}`], env }
  // A name alone is either an account whose password the user's helper has, or a token.
  return login.password ? [asGiven] : [{ args: [`--config-env=${section}.username=SKILLS_GIT_USER`], env }, asGiven]
}

const DENIED =
  /Authentication failed|could not read (?:Username|Password)|unable to get password|Permission denied \(|returned error: 40[13]/
const ABSENT = /repository .*not found|does not appear to be a git repository|repository not exported/i
const NO_SUCH_COMMIT = /not our ref|couldn't find remote ref|no such remote ref/
const NO_SHALLOW = /does not support shallow|unadvertised object/
const BAD_CERTIFICATE =
  /SSL certificate|certificate verif|certificate subject name|certificate file|SSL CA cert|SEC_E_(?:UNTRUSTED_ROOT|CERT_EXPIRED|WRONG_PRINCIPAL)/i
const NOT_OWNED = /dubious ownership|unsafe repository/
const BAD_PROXY = /Unsupported proxy|Invalid proxy URL/i
const STATUS = /(?:returned error:|tunnel failed, response|Received HTTP code) (\d{3})/
const FORBIDDEN_HERE = /transport '.*' not allowed|bad config line|cannot run ssh|ssh: (?:command )?not found/
const BOILERPLATE = /^(?:hint:|Please make sure|and the repository exists|fatal: Could not read from remote|$)/

const explain = (address: Address, { code, stderr }: GitResult): GitFailure => {
  const lines = conceal(address, stderr)
    .split(/[\r\n]/)
    .map((line) => line.trim())
    .filter((line) => !BOILERPLATE.test(line))
  const said =
    lines
      .slice(-3)
      .join(" ")
      .replace(/\p{Cc}/gu, " ")
      .slice(0, 400) || `exit code ${code}`
  const { url } = address
  if (DENIED.test(stderr))
    return new GitFailure({
      kind: "denied",
      reason: `${url} refused the credentials, or git has none that it can use without asking (${said})`
    })
  if (stderr.includes("Host key verification failed"))
    return misconfigured(`ssh does not trust the host of ${url}. Connect to it once with ssh, and check its key`)
  if (NOT_OWNED.test(stderr))
    return misconfigured(
      `git does not trust ${url}, which another user owns. If you do, add it to safe.directory in your global git settings`
    )
  if (BAD_CERTIFICATE.test(stderr))
    return misconfigured(
      `git does not accept the certificate of ${url} (${said}). To trust its authority, set GIT_SSL_CAINFO or http.sslCAInfo to a file with that authority's certificate`
    )
  // Git's own words repeat the setting, password and all.
  if (BAD_PROXY.test(stderr))
    return misconfigured("git cannot use the proxy's URL. Check http.proxy, HTTPS_PROXY and http_proxy")
  if (ABSENT.test(stderr)) return misconfigured(`there is no repository at ${url}, or it is hidden from you (${said})`)
  const status = STATUS.exec(stderr)?.[1]
  const isPermanent = status === undefined ? FORBIDDEN_HERE.test(stderr) : !isTransientStatus(Number(status))
  return (isPermanent ? misconfigured : unavailable)(`git cannot read ${url} (${said})`)
}

const sizeOf = async (folder: string): Promise<number> => {
  const names = await fs.readdir(folder, { recursive: true }).catch(() => [])
  const sizes = await Promise.all(
    names.map((name) =>
      fs.stat(join(folder, name)).then(
        ({ size }) => size,
        () => 0
      )
    )
  )
  return sizes.reduce((sum, size) => sum + size, 0)
}

/** The full names that a ref may have, best first. */
const namesOf = (ref: string): Array<string> =>
  ref.startsWith("refs/") ? [ref] : [`refs/heads/${ref}`, `refs/tags/${ref}`]

/** Git itself shortens an id to no fewer than seven digits. */
const SHORT_ID = /^[\da-f]{7,63}$/i

const BRANCHES_AND_TAGS = ["refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"]

export const makeRemote = (run: RunGit, { address, ref, pin, store, timeout, limits }: Settings): Remote => {
  const { url } = address
  let logins = loginsFor(address)
  // The speed limit ends a stalled git whose host has been killed, and so cannot end it.
  const settings = ["http.lowSpeedLimit=1", `http.lowSpeedTime=${Math.ceil(timeout / 1000) + 5}`, "fetch.unpackLimit=1"]

  const contact = Effect.fnUntraced(function* (gitDir: string, args: ReadonlyArray<string>) {
    let result: GitResult = { code: 1, stdout: Buffer.alloc(0), stderr: "" }
    for (const login of logins) {
      const before = [...settings.flatMap((setting) => ["-c", setting]), ...login.args]
      result = yield* run({ gitDir, args: [...before, ...args], env: login.env })
      if (result.code === 0) logins = [login, ...logins.filter((other) => other !== login)]
      if (result.code === 0 || !DENIED.test(result.stderr)) break
    }
    return result
  })

  const listRefs = Effect.fnUntraced(function* (flags: ReadonlyArray<string>, names: ReadonlyArray<string>) {
    const result = yield* contact(join(store, "no-repository"), ["ls-remote", ...flags, "--", url, ...names])
    if (result.code !== 0) return yield* explain(address, result)
    const lines = result.stdout.toString().matchAll(/^([\da-f]{40}|[\da-f]{64})\t(.+)$/gm)
    return new Map(Array.from(lines, ([, commit = "", name = ""]) => [name, commit]))
  })

  /** Makes a repository that can hold commits with ids like this one. */
  const init = (gitDir: string, commit: string): Effect.Effect<unknown, GitFailure> => {
    const format = commit.length === 64 ? "sha256" : "sha1"
    return runLocally(run, { gitDir, args: ["init", "--quiet", "--bare", "--template=", `--object-format=${format}`] })
  }

  const download = (
    gitDir: string,
    flags: ReadonlyArray<string>,
    refspecs: ReadonlyArray<string>
  ): Effect.Effect<GitResult, GitFailure> => {
    const checkSize = Effect.flatMap(
      Effect.promise(() => sizeOf(join(gitDir, "objects"))),
      (size) =>
        size > limits.downloadBytes ? tooLarge(`The download of ${url}`, "downloadBytes", limits) : Effect.void
    )
    return contact(gitDir, [
      "fetch",
      "--quiet",
      "--no-tags",
      "--no-recurse-submodules",
      ...flags,
      "--",
      url,
      ...refspecs
    ]).pipe(Effect.raceFirst(Effect.forever(Effect.delay(checkSize, "200 millis"))), Effect.zipLeft(checkSize))
  }

  /** No server looks up a short id, so this fetches the history, without its files where the server can do that. */
  const commitsBeginning = Effect.fnUntraced(function* (prefix: string, anyCommit: string) {
    const gitDir = join(yield* Store.workFolder(store), "history")
    yield* init(gitDir, anyCommit)
    const result = yield* download(gitDir, ["--filter=tree:0"], BRANCHES_AND_TAGS)
    if (result.code !== 0) return yield* explain(address, result)
    const all = yield* runLocally(run, { gitDir, args: ["rev-list", "--all"] })
    return all
      .toString()
      .split("\n")
      .filter((commit) => commit.startsWith(prefix))
  }, Effect.scoped)

  /** The last search for a short id, which holds until a branch or tag moves. */
  let searched: { readonly tips: string; readonly commits: ReadonlyArray<string> } | undefined

  const expand = Effect.fnUntraced(function* (prefix: string): Effect.fn.Return<Target, GitFailure> {
    const last = yield* Store.readLast(store)
    if (last?.startsWith(prefix)) return { ref: last, commit: last }
    const tips = [...(yield* listRefs(["--heads", "--tags"], [])).values()]
    if (searched?.tips !== tips.join())
      searched = { tips: tips.join(), commits: tips[0] === undefined ? [] : yield* commitsBeginning(prefix, tips[0]) }
    const [commit, another] = searched.commits
    if (commit === undefined) return yield* misconfigured(`${url} has no branch, tag or commit "${ref}"`)
    if (another !== undefined) return yield* misconfigured(`${url} has several commits "${ref}". Give more of the id`)
    return { ref: commit, commit }
  })

  const lookUp = Effect.gen(function* () {
    if (pin !== undefined) return { ref: pin, commit: pin }
    const names = ref === undefined ? ["HEAD"] : namesOf(ref)
    // With these flags the server leaves out its other refs, of which a forge has one for each pull request.
    const refs = yield* listRefs(
      names.length > 1 ? ["--heads", "--tags"] : [],
      names.flatMap((name) => [name, `${name}^{}`])
    )
    for (const name of names) {
      const commit = refs.get(`${name}^{}`) ?? refs.get(name)
      if (commit !== undefined) return { ref: name, commit }
    }
    if (ref !== undefined && SHORT_ID.test(ref)) return yield* expand(ref.toLowerCase())
    const branches = [...(yield* listRefs(["--heads"], [])).keys()].map((name) => name.slice("refs/heads/".length))
    if (ref === undefined && branches.length === 0) return undefined
    const lack = ref === undefined ? "no default branch, so it needs a ref" : `no branch or tag "${ref}"`
    const known = branches.length === 0 ? "" : `. Its branches include ${branches.slice(0, 8).join(", ")}`
    return yield* misconfigured(`${url} has ${lack}${known}`)
  })

  const firstKnown: Remote["firstKnown"] = (refs) =>
    Effect.map(listRefs(["--heads", "--tags"], refs.flatMap(namesOf)), (known) =>
      refs.find((each) => namesOf(each).some((name) => known.has(name)))
    )

  const fetch = Effect.fnUntraced(function* (target: Target, gitDir: string) {
    yield* init(gitDir, target.commit)
    const isById = isCommitId(target.ref)
    let result = yield* download(gitDir, ["--depth=1"], [target.ref])
    // An old or static server gives a commit only with the history that leads to it.
    if (result.code !== 0 && NO_SHALLOW.test(result.stderr))
      result = yield* download(gitDir, [], isById ? BRANCHES_AND_TAGS : [target.ref])
    const missing = isById
      ? misconfigured(`${url} has no commit ${target.ref}`)
      : unavailable(`${url} has no commit at ${target.ref}`)
    if (result.code !== 0) return yield* NO_SUCH_COMMIT.test(result.stderr) ? missing : explain(address, result)
    const args = ["rev-parse", "--verify", `${isById ? target.ref : "FETCH_HEAD"}^{commit}`]
    const commit = (yield* Effect.mapError(runLocally(run, { gitDir, args }), () => missing)).toString().trim()
    return isCommitId(commit) ? commit : yield* missing
  })

  return { lookUp, firstKnown, fetch }
}
