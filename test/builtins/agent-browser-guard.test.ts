// Nothing here opens a socket: these addresses are only ever judged.
import { expect, it } from "vitest"
import { type AllowRule, bareHost, mayConnect, parseAllowRule } from "../../src/builtins/agent-browser/guard.js"

const words = (text: string) => text.trim().split(/\s+/)
const judge = (ip: string, allow: Array<string> = [], url = "http://site.test") =>
  mayConnect(new URL(url), ip, allow.map(parseAllowRule) as Array<AllowRule>)

it("refuses every address that is not public", () => {
  const addresses = words(`
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.255.0.9 169.254.169.254 172.16.0.1 172.31.255.255 192.0.0.192
    192.168.1.1 198.18.0.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 168.63.129.16
    :: ::1 fe80::1 fe80::1%eth0 fec0::1 fc00::1 fd00:ec2::254 ff02::1 100::1 2001:db8::1 2001::1
    ::ffff:127.0.0.1 ::ffff:a00:1 ::7f00:1 ::ffff:0:7f00:1 64:ff9b::7f00:1 64:ff9b::169.254.169.254 64:ff9b:1::808:808
    2002:7f00:1:: 2002:c0a8:101::1 site.test 134744072`)
  expect(addresses.filter((ip) => judge(ip))).toEqual([])
})

it("accepts public addresses, also inside IPv6 ones", () => {
  const addresses = words("8.8.8.8 172.32.0.1 100.128.0.1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808 2002:808:808::1")
  expect(addresses.filter((ip) => !judge(ip))).toEqual([])
})

it("sees through odd spellings", () => {
  const hosts = words("2130706433 0x7f000001 0177.0.0.1 127.1 0x7f.1 127.0.0.1. ①②⑦.0.0.1 %31%32%37.0.0.1")
  expect(new Set(hosts.map((host) => bareHost(new URL(`http://${host}`))))).toEqual(new Set(["127.0.0.1"]))
})

it.each([
  ["10.1.0.0/16", "10.1.2.3", "http://site.test", true],
  ["10.1.0.0/16", "::ffff:10.1.2.3", "http://site.test", true],
  ["10.1.0.0/16", "10.2.0.1", "http://site.test", false],
  ["10.1.0.0/16", "fc00::1", "http://site.test", false],
  ["::1", "::1", "http://site.test", true],
  ["[::1]:81", "::1", "http://site.test", false],
  ["Site.Test", "10.0.0.1", "http://site.test:81", true],
  ["site.test", "10.0.0.1", "http://sub.site.test", false],
  ["site.test:443", "10.0.0.1", "https://site.test", true],
  ["site.test:80", "10.0.0.1", "https://site.test", false]
])("with %s allowed, %s for %s is %s", (entry, ip, url, expected) => {
  expect(judge(ip, [entry], url)).toBe(expected)
})

it("takes no entry that it would misread", () => {
  expect(words("http://a.test a.test/path *.test 10.0.0.0/33 a.test:99999 me@a.test").filter(parseAllowRule)).toEqual(
    []
  )
})
