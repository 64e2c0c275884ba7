// The package's main file requires Node's streams; this build of it runs in any host.
declare module "papaparse/papaparse.min.js" {
  import Papa from "papaparse";
  export default Papa;
}
