"""What the experimenter knows: tables of stimuli, behaviour and cell labels.

`columns` reads a table's headings and values, and `tables` brings each kind of table into its standard form.
`clocks` checks that a table's times are the recording's. `attaching` does all of that for a Recording.
"""
