export function findBrowser(name: "chromium" | "firefox"): Promise<string>;
export function chromiumLaunchOptions(): Promise<{ executablePath: string; args: string[] }>;
export const headlessLaunchOptions: typeof chromiumLaunchOptions;
export function swiftShaderEnvironment(): Promise<Record<string, string>>;
