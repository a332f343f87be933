import type * as z from "zod/mini";

/** The first problem that zod found, as "place: cause". Written out, since zod's locales cost start-up time. */
export function describeIssue(error: z.core.$ZodError): string {
  const [issue] = error.issues;
  if (!issue) return "it is not valid";
  const place = issue.path.length > 0 ? `${issue.path.join(".")}: ` : "";
  switch (issue.code) {
    case "invalid_type":
      return `${place}expected ${issue.expected}`;
    case "invalid_value":
      return `${place}expected ${issue.values.map(String).join(" or ")}`;
    case "unrecognized_keys":
      return `${place}unknown key ${issue.keys.join(", ")}`;
    case "too_small":
      return `${place}expected at least ${issue.minimum}`;
    case "too_big":
      return `${place}expected at most ${issue.maximum}`;
    case "invalid_format":
      return `${place}expected the form ${issue.pattern ?? issue.format}`;
    default:
      return `${place}${issue.code === "custom" ? issue.message : "it is not valid"}`;
  }
}
