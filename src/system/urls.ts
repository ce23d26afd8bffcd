/** Whether a name, as a URL spells it, is this machine's own. */
export const isLoopback = (hostname: string): boolean => /^(?:localhost|\[::1\]|127(?:\.\d+){3})$/.test(hostname)

/** Whether what is sent there could be read on the way. */
export const isInsecure = ({ protocol, hostname }: URL): boolean => protocol !== "https:" && !isLoopback(hostname)

/** A whole http or https URL, or nothing. */
export const webUrl = (text: string): URL | undefined =>
  /^https?:\/\/[^/]/i.test(text.trim()) && URL.canParse(text) ? new URL(text) : undefined
