"""The work folder: one record for each study, of what was corrected, read, decided and sent."""
