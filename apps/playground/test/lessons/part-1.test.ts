import { testNotebooks } from "./suite.ts";

testNotebooks(1);
