import { testNotebooks } from "./suite.ts";

testNotebooks(3);
